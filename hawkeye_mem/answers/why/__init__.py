"""Why a job is idle, held or gone."""
