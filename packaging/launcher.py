"""Where the app starts."""

from replay_console.cli.main import main

if __name__ == "__main__":
    main()
