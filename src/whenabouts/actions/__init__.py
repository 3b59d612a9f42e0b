"""What a job does when it runs: call a function, run a command or send a request."""
