from tests.evaluation.conftest import no_data_at_hand, real_data

__all__ = ["no_data_at_hand", "real_data"]
