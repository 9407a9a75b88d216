sources = files('option_help.cc', 'option_set.cc')
