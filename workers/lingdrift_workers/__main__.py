from lingdrift_workers.main import main

if __name__ == "__main__":
    main()
