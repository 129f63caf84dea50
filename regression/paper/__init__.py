"""The paper's estimator, with its measures of a sample and its schedules."""
