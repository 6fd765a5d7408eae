"""Knowledge indexes: documents, in passages, that an environment's users share."""
