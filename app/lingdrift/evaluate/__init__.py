"""Work on whole files, and on all that a store holds: checks, reports, backtests, tracking and exports."""
