from tuplet.cli.main import run

run()
