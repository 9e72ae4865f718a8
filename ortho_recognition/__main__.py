from ortho_recognition.cli.main import main

main()
