# `lessons review accept` finds each field by its label, so keep the labels as they are.
name: Wrong or stale lesson
description: Report a lesson that does not work, or no longer does.
labels: [intake]
body:
  - type: markdown
    attributes:
      value: >-
        Remove tokens, passwords and personal data before you submit. What you write may be
        published in a lesson, so submit only what you have the right to share.
  - type: input
    id: matched_lesson_id
    attributes:
      label: Lesson
      description: Its id, which is its path under lessons/ without .md.
    validations:
      required: true
  - type: dropdown
    id: kind
    attributes:
      label: Kind
      options: [wrong lesson, stale lesson]
    validations:
      required: true
  - type: textarea
    id: problem
    attributes:
      label: What is wrong
      description: What happened when you followed it, and with which versions?
      render: text
    validations:
      required: true
  - type: textarea
    id: error
    attributes:
      label: Error
      description: The message, letter for letter.
      render: text
  - type: textarea
    id: fix
    attributes:
      label: Fix
      description: What works instead, if you know.
      render: markdown
  - type: textarea
    id: verification
    attributes:
      label: Verification
      description: How you knew that it worked.
      render: markdown
