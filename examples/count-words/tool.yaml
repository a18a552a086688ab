id: count-words
name: count-words
description: Count the words of a text.
effect: read-only
inputSchema: { type: string }
outputSchema: { type: object, required: [words] }
tests:
  - { input: one two three, expected: { words: 3 } }
  - { input: "", expected: { words: 0 } }
