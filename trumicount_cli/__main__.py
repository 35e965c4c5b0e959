from trumicount_cli.cli.main import run

run()
