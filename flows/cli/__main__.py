from baserate.flows.cli import main

main(prog_name="baserate")
