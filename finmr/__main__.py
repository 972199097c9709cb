from finmr.cli.main import main

main()
