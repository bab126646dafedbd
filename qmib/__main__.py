from qmib.cli import main

main()
