"""The commands' options and help. Each imports what it does when it runs, so help is quick."""
