# Tools, and how to use them.
name: todos
label: To-dos
instructions: Look a to-do up before you change it.
tools: ["action_*", query_open_todos]
