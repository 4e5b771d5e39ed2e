from tuplet.cli.main import main

main(prog_name="tuplet")
