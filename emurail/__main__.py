from emurail.cli import main

main()
