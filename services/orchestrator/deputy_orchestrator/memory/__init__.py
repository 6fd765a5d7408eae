"""The parts of memory that need a model: learning, recalling, embedding and pruning."""
