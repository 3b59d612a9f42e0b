"""Threads do not survive a fork, so each worker starts the scheduler for itself."""

wsgi_app = "webapp:application"
bind = "127.0.0.1:8000"
workers = 2
preload_app = True
# Longer than the scheduler's shutdown_timeout, plus 6 s to end the runs that outlast it.
graceful_timeout = timeout = 30


def post_worker_init(worker):
    from webapp import scheduler

    scheduler.start()


def worker_exit(server, worker):
    from webapp import scheduler

    scheduler.close()
