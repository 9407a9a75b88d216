sources = files('assert.cc', 'suggestion.cc')
