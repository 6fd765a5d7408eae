CODING:
  description: writing, fixing or explaining a program
  workflow: coding
ACCESS:
  description: users, roles, permissions and applications
  workflow: access
GENERAL:
  description: anything else
  workflow: _DefaultWorkflow
