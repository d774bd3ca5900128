from spermorph.cli.app import main

main()
