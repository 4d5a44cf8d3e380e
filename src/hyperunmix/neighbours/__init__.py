"""Which pixels belong together: windows, graphs and hypergraphs. Nothing here is dense pixel x pixel."""
