from m2m.cli import main

main()
