# The tool action_add_todo.
name: add_todo
label: Add a to-do
type: record
objectName: todo
mode: create
params: [title, due]
