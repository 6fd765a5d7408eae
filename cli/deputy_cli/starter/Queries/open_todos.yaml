# The tool query_open_todos.
name: open_todos
label: List the to-dos that are not done
objectName: todo
query:
  where: {done: false}
  orderBy: [due]
