"""Why a job ran, did not run, or will."""
