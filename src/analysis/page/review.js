// What the review page shows of one position, and how the user moves about.
const games = JSON.parse($('games').textContent);
let game;
let ply;        // Of the game's position that is shown, or that was last.
let variation;  // {from, line, step} while a line from the position at ply `from` is played through.
let practice;   // {lessons, index, solved, attempt, failed} while the user looks for better moves.

const say = (text, kind = '') => add($('coach'), 'p', {class: kind}, text);
const offer = (text, onclick) =>
    add($('coach').querySelector('.offers') ?? add($('coach'), 'div', {class: 'offers'}),
        'button', {class: 'action', onclick}, text);

function sayLine(from, line) {
  const row = add($('coach'), 'div', {class: 'line'});
  add(row, 'b', {class: line.expected < .5 ? 'black' : 'white'}, scoreOf(line));
  line.sans.forEach((san, i) => {
    const number = numberOf(game.positions[from], i);
    const shown = variation?.line.pv == line.pv && variation.step == i + 1;
    add(row, 'button', {class: shown ? 'shown' : '', onclick: () => enter(from, line, i + 1)},
        i == 0 || number.endsWith('.') ? `${number} ${san}` : san);
  });
}

function explain(position) {
  const {label, mistake, reason, better, human, loss, spent, wdl, operations = {}} = position;
  const title = add($('coach'), 'h2');
  add(title, 'span', {class: mistake ?? ''}, (label ?? 'Start') + (mistake ? ` ${mistake}` : ''));
  if (spent >= 0) add(title, 'small', {}, `took ${timeOf(Math.round(spent))}`);
  if (better) {
    say(reason ?? `Loses ${percent(loss)} of a point.`);
    if (human !== undefined) {
      const others = percent(human) == percent(better.human) ? '' : `, ${percent(human)} some good move`;
      say(`${percent(better.human)} of such players find ${better.sans[0]}${others}.`);
    }
    add($('coach'), 'h3', {}, 'Better was');
    sayLine(ply - 1, better);
  }
  if (position.comment) say(position.comment, 'comment');
  for (const [code, operands] of Object.entries(operations)) say(`${code} ${operands.join(' ')}`, 'comment');
  if (!wdl) return say('Not analysed');
  if (!position.pv.length) return say(position.mate === 0 ? 'Checkmate' : 'Stalemate');
  const [white, even, black] = wdl.map(perMille => percent(perMille / 1000));
  add(add($('coach'), 'h3', {}, 'From here'), 'small', {}, `White ${white} · draw ${even} · Black ${black}`);
  for (const line of position.lines ?? [position]) sayLine(ply, line);
}

// These three draw the coach's card. They return the board's scene, and the line for the gauge.
function gameScene() {
  const position = game.positions[ply], {fen, move, mistake, better, pv} = position;
  explain(position);
  return [{pieces: piecesOf(fen), move, arrows: {best: pv?.[0], better: better?.pv[0]},
           badge: mistake && {kind: mistake, text: SUFFIXES[mistake]}}, position];
}

function variationScene() {
  const {from, line, step} = variation;
  if (practice) practiceScene();
  else explain(game.positions[ply]);
  if (!practice) offer('Back to the game', leave);
  const pieces = line.pv.slice(0, step).reduce(play, piecesOf(game.positions[from].fen));
  return [{pieces, move: line.pv[step - 1], arrows: {best: line.pv[step]}}, line];
}

function practiceScene() {
  const {lessons, index, attempt} = practice, lesson = lessons[index];
  const title = add($('coach'), 'h2', {}, 'Find the better move');
  add(title, 'small', {}, `${index + 1} of ${lessons.length}`);
  const pieces = piecesOf(game.positions[ply].fen);
  if (attempt?.good) {
    const isBest = attempt.pv == lesson.better.pv;
    say(attempt.revealed ? `${attempt.sans[0]} was best.` :
        `Yes: ${attempt.sans[0]} is ${isBest ? 'the best move' : 'good too'}.`, 'right');
    sayLine(ply, attempt);
    if (!isBest) add($('coach'), 'h3', {}, 'Best was');
    if (!isBest) sayLine(ply, lesson.better);
    if (index + 1 < lessons.length) offer('Next', () => pose(index + 1));
    else say(`That was the last. You found ${practice.solved} of ${lessons.length} at the first try.`);
    offer('Back to the game', () => show(lesson.ply));
    return [{pieces}, attempt];
  }
  say(`${lesson.label} was played. Move a piece for ${lesson.mover == 'white' ? 'White' : 'Black'}.`);
  if (attempt) {
    say(`${attempt.sans[0]} is not good enough. Try again.`, 'wrong');
    sayLine(ply, attempt);
  }
  const answer = choice => {
    if (choice.good && !practice.failed && !choice.revealed) ++practice.solved;
    practice.failed = true;
    practice.attempt = choice.pv[0] == lesson.better.pv[0] ? {...choice, ...lesson.better} : choice;
    choice.good ? enter(ply, practice.attempt, 1) : render();
  };
  const onMove = (from, to) => {
    const choices = lesson.choices.filter(({pv}) => pv[0].startsWith(from + to));
    if (choices.length == 1) return answer(choices[0]);
    render();
    $('coach').querySelector('.offers').replaceChildren();
    for (const promotion of choices) offer(promotion.sans[0], () => answer(promotion));
  };
  if (variation) offer('Try again', leave);
  offer('Show the answer', () => answer({...lesson.better, good: true, revealed: true}));
  offer('Stop', () => show(lesson.ply));
  return [{pieces, move: game.positions[ply].move, arrows: {played: lesson.move}, onMove,
           legal: lesson.choices.map(({pv}) => pv[0])}, game.positions[ply]];
}

function render(slides = false) {
  $('coach').replaceChildren();
  const [scene, line] = variation ? variationScene() : practice ? practiceScene() : gameScene();
  board.show({...scene, slides});
  $('table').className = `from-${board.bottom}${variation ? ' aside' : ''}`;
  $('gauge').firstChild.style.height = percent(line.expected ?? .5);
  for (const side of ['white', 'black']) {
    const seat = $(side == board.bottom ? 'bottom' : 'top'), clock = game.positions[ply].clocks[side];
    seat.replaceChildren();
    add(seat, 'b', {class: `name ${side}`}, nameOf(game, side));
    add(seat, 'small', {}, eloOf(game, side));
    const hasClocks = game.positions[1]?.clocks[game.positions[1].mover] >= 0;
    if (hasClocks && clock >= 0) add(seat, 'time', {}, timeOf(clock));
  }
  for (const x of ['x1', 'x2']) $('cursor').setAttribute(x, `${100 * ply / (game.positions.length - 1 || 1)}%`);
  $('moves').querySelector('.shown')?.classList.remove('shown');
  const move = $('moves').querySelector(`[data-ply="${ply}"]`);
  move?.classList.add('shown');
  $('moves').scrollTop = (move?.offsetTop ?? 0) - $('moves').clientHeight / 2;
}

function show(wanted) {
  const isNext = wanted == ply + 1 && wanted < game.positions.length;
  ply = Math.max(0, Math.min(wanted, game.positions.length - 1));
  variation = practice = undefined;
  render(isNext);
}

function enter(from, line, step) {
  const isNext = step == (variation?.step ?? 0) + 1;
  variation = step > 0 ? {from, line, step: Math.min(step, line.pv.length)} : undefined;
  render(isNext && step <= line.pv.length);
}

function leave() {
  variation ? enter(ply, variation.line, 0) : show(ply);
}

function step(by) {
  if (variation) enter(variation.from, variation.line, variation.step + by);
  else if (!practice) show(ply + by);
}

// Goes round from the last to the first.
function showNextOf(positions, by = 1) {
  if (by < 0) positions.reverse();
  const next = positions.find(position => by * (position.ply - ply) > 0) ?? positions[0];
  if (next) show(next.ply);
}

const mistakes = () => game.positions.filter(({better, mover}) => better && mover == (game.player ?? mover));

function pose(index) {
  practice = {...practice, index, attempt: undefined, failed: false};
  variation = undefined;
  ply = practice.lessons[index].ply - 1;
  render();
}

function practise(side) {
  const lessons = lessonsOf(game, side);
  if (!lessons.length) return;
  practice = {lessons, solved: 0};
  board.bottom = side;
  pose(0);
  $('table').scrollIntoView({block: 'nearest'});
}

function load(index) {
  game = games[index];
  prepare(game);
  const {Date: date, Opening, ECO} = game.tags;
  $('event').textContent = [date?.replace(/\.?\?+/g, ''), Opening ?? ECO].filter(Boolean).join(' · ');
  const toMove = game.positions[0].fen.includes(' w ') ? 'white' : 'black';
  board.bottom = game.player ?? toMove;
  document.body.classList.toggle('position', game.positions.length == 1);
  $('players').replaceChildren();
  for (const side of game.player == 'black' ? ['black', 'white'] : ['white', 'black']) drawPlayer(game, side);
  $('mistake').disabled = !mistakes().length;
  drawMoves(game);
  drawCurve(game);
  show(0);
}

// By the id of a button, where there is one, and then by key.
for (const [id, key, action] of [
  ['first', 'home', () => show(0)],
  ['back', 'arrowleft', () => step(-1)],
  ['next', 'arrowright', () => step(1)],
  ['last', 'end', () => show(Infinity)],
  ['mistake', 'n', () => showNextOf(mistakes())],
  ['', 'p', () => showNextOf(mistakes(), -1)],
  ['', 'b', () => !practice && game.positions[ply].better && enter(ply - 1, game.positions[ply].better, 1)],
  ['', 't', () => practise(game.player ?? board.bottom)],
  ['', 'escape', leave],
  ['flip', 'f', () => { board.bottom = board.bottom == 'white' ? 'black' : 'white'; render(); }],
]) {
  if (id) $(id).onclick = action;
  document.addEventListener('keydown', event => {
    const isOurs = !event.ctrlKey && !event.metaKey && !event.altKey && event.target != $('game');
    if (!isOurs || event.key.toLowerCase() != key) return;
    event.preventDefault();
    action();
  });
}

$('curve').onpointerdown = $('curve').onpointermove = event => {
  const {left, width} = $('curve').getBoundingClientRect();
  if (event.buttons) show(Math.round((event.clientX - left) / width * (game.positions.length - 1)));
};
games.forEach(({tags, result}, index) => {
  const players = (tags.White || tags.Black) && `${tags.White ?? '?'} – ${tags.Black ?? '?'}`;
  const parts = [players, result != '*' && result, tags.Event != '?' && tags.Event].filter(Boolean);
  add($('game'), 'option', {}, `${index + 1}. ${parts.join(' · ')}`);
});
$('game').onchange = () => { load($('game').selectedIndex); $('game').blur(); };
load(0);
