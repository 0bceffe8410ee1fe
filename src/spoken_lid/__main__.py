from spoken_lid.commands.main import main

main(prog_name="spoken-lid")
