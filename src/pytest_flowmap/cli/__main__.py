from pytest_flowmap.cli import main

main()
