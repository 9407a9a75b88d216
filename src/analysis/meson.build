sources = files(
  'analysed_game.cc',
  'analysis.cc',
  'analysis_writer.cc',
  'annotation.cc',
  'human_model.cc',
  'position_study.cc',
)
page = {
  'kReviewMarkup': fs.read('page/review.html'),
  'kReviewScript': fs.read('page/board.js') + fs.read('page/summary.js') + fs.read('page/review.js'),
  'kReviewStyle': fs.read('page/review.css'),
}
foreach constant, text : page
  sources += configure_file(input: embedded_text, output: constant + '.cc', configuration: {'name': constant, 'text': text})
endforeach
