"""Model evaluation: metrics, baselines and held-out scoring."""
