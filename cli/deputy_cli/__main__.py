from deputy_cli.main import main

main()
