from gptwalk.server.cli import main

main()
