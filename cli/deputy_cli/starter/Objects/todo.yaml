# A kind of record. Each signed-in user may add these, and work on their own.
name: todo
label: To-do
everyone: [create, read_own, edit_own]
fields:
  - {name: title, required: true}
  - {name: due, type: date}
  - {name: done, type: boolean, defaultValue: false}
