sources = files(
  'attacks.cc',
  'epd.cc',
  'fen.cc',
  'game.cc',
  'mate.cc',
  'movegen.cc',
  'notation.cc',
  'perft.cc',
  'pgn.cc',
  'pgn_reader.cc',
  'position.cc',
  'tablebases.cc',
)
needs += meson.get_compiler('cpp').find_library('fathom', has_headers: 'tbprobe.h')
