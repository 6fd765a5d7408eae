name: finish_todo
label: Mark a to-do as done
type: record
objectName: todo
mode: update
set: {done: true}
