"""The `whenabouts` logger. A record's `msg` is a `Message`, whose key names the event."""

import logging

logger = logging.getLogger("whenabouts")
info, warn, error = logger.info, logger.warning, logger.error
