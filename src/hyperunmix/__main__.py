from hyperunmix.cli import main

main()
