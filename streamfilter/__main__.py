from streamfilter.cli.main import main

main()
