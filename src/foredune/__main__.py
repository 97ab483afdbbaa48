from foredune.cli.app import main

main()
