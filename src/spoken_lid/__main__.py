from spoken_lid.cli import main

main(prog_name="spoken-lid")
