// What the review page says of a game as a whole: the players' figures, the moves and the curve.
// A position has the fields of the JSON output, and a few more. After an interruption a game's last
// positions have a move, but no evaluation.
const SUFFIXES = {Inaccuracy: '?!', Mistake: '?', Blunder: '??'};
const PLURALS = {Inaccuracy: 'Inaccuracies', Mistake: 'Mistakes', Blunder: 'Blunders'};
const percent = share => `${Math.round(100 * share)}%`;
const mean = numbers => numbers.reduce((a, b) => a + b, 0) / numbers.length;
const nameOf = (game, side) =>
    side == 'white' ? game.tags.White || 'White' : game.tags.Black || 'Black';
const eloOf = (game, side) => game.tags[side == 'white' ? 'WhiteElo' : 'BlackElo'] ?? '';

function scoreOf({cp, mate, wdl}) {
  if (!wdl) return '';
  if (mate === 0) return wdl[0] ? '1–0' : '0–1';
  // Such a score is a result of the tablebases, or as good as one.
  if (Math.abs(cp) >= 10000) return cp > 0 ? '+−' : '−+';
  return (mate ? `#${mate}` : (cp > 0 ? '+' : '') + (cp / 100).toFixed(2)).replace('-', '−');
}

// As in "12." or "12…", for the move that many plies on from a position.
function numberOf({fen}, plies = 0) {
  const [, side, , , , number] = fen.split(' ');
  plies += 2 * number + (side == 'b');
  return (plies >> 1) + (plies % 2 ? '…' : '.');
}

function timeOf(seconds) {
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, Math.floor(seconds % 60)];
  return parts.map(part => String(part).padStart(2, '0')).join(':').replace(/^(00:)?0?/, '');
}

// Works out who made each move, and reads the clocks from its comments.
function prepare({positions, tags}) {
  const [, base, increment = 0] = /^(\d+)(?:\+([\d.]+))?$/.exec(tags.TimeControl ?? '') ?? [];
  let clocks = base ? {white: +base, black: +base} : {};
  for (const position of positions) {
    const text = (position.comments ?? []).join(' ');
    const seconds = command => new RegExp(`\\[%${command}\\s+([\\d:.]+)`).exec(text)?.[1]
        .split(':').reduce((sum, part) => 60 * sum + +part, 0);
    position.comment = text.replace(/\[%[^\]]*\]?/g, '').trim();
    if (position.ply > 0) {
      const side = position.mover = position.fen.includes(' w ') ? 'black' : 'white';
      position.label = `${numberOf(position, -1)} ${position.san}${SUFFIXES[position.mistake] ?? ''}`;
      position.spent = seconds('emt') ?? clocks[side] + +increment - seconds('clk');
      clocks = {...clocks, [side]: seconds('clk')};
    }
    position.clocks = clocks;
  }
}

// With a human model, those come first that cost much and that the player could well have avoided.
function lessonsOf(game, side) {
  const worth = ({human = 0, loss}) => human * loss;
  return game.positions.filter(({mover, choices}) => mover == side && choices)
      .sort((a, b) => worth(b) - worth(a));
}

// A move's accuracy is Lichess's function of its loss. The harmonic mean lets blunders weigh more.
function accuracyOf(moves) {
  const each = moves.map(({loss}) => Math.max(1.031668 * Math.exp(-4.354 * loss) - .031669, .01));
  return (mean(each) + 1 / mean(each.map(accuracy => 1 / accuracy))) / 2;
}

function drawPlayer(game, side) {
  const moves = game.positions.filter(({mover, loss}) => mover == side && loss !== undefined);
  if (!moves.length) return;
  const card = add($('players'), 'section', {class: 'card', id: side});
  add(card, 'h2', {class: `name ${side}`}, nameOf(game, side));
  const figures = add(card, 'div', {class: 'totals'});
  const figure = (parent, value, label) => {
    add(parent, 'b', {}, value);
    add(parent, 'span', {}, label);
  };
  figure(add(figures, 'div'), percent(accuracyOf(moves)), 'Accuracy');
  figure(add(figures, 'div', {title: 'In centipawns a move'}),
         Math.round(mean(moves.map(move => move.cp_loss))), 'Average loss');
  for (const kind in PLURALS) {
    const marked = moves.filter(({mistake}) => mistake == kind);
    const count = add(card, 'button', {class: `count ${kind}`, onclick: () => showNextOf(marked)});
    count.disabled = !marked.length;
    figure(count, marked.length, marked.length == 1 ? kind : PLURALS[kind]);
  }
  const lessons = lessonsOf(game, side);
  if (!lessons.length) return;
  if (lessons[0].human !== undefined) {
    add(card, 'h3', {}, 'Most worth studying');
    for (const {ply, label, mistake, human} of lessons.slice(0, 3)) {
      const lesson = add(card, 'button', {class: 'lesson', onclick: () => show(ply)});
      add(lesson, 'b', {class: mistake ?? ''}, label);
      add(lesson, 'span', {}, `${percent(human)} do better`);
    }
  }
  add(card, 'button', {class: 'action', onclick: () => practise(side)}, 'Find the better moves');
}

function drawMoves({positions, result}) {
  $('moves').replaceChildren();
  for (const position of positions.slice(1)) {
    const {ply, mover, san, mistake} = position;
    if (mover == 'white' || ply == 1) add($('moves'), 'i', {}, parseInt(position.label));
    const button = add($('moves'), 'button', {class: `by-${mover}`, 'data-ply': ply, onclick: () => show(ply)});
    add(button, 'b', {class: mistake ?? ''}, san + (SUFFIXES[mistake] ?? ''));
    add(button, 'span', {}, scoreOf(position));
  }
  if (result != '*') add($('moves'), 'p', {}, result.replaceAll('1/2', '½').replace('-', '–'));
}

function drawCurve({positions}) {
  const curve = $('curve'), analysed = positions.filter(({wdl}) => wdl);
  const across = ply => 100 * ply / Math.max(positions.length - 1, 1);
  const down = ({expected}) => 95 - 90 * expected;  // With room for the dots.
  curve.replaceChildren();
  const area = add(curve, 'svg', {viewBox: '0 0 100 100', preserveAspectRatio: 'none'});
  const edge = analysed.map(position => `${across(position.ply)},${down(position)}`).join(' ');
  add(area, 'polygon', {points: `0,100 ${edge} ${across(analysed.length - 1)},100`});
  add(area, 'path', {d: 'M0 50H100'});
  add(curve, 'line', {id: 'cursor', y2: '100%'});
  for (const position of analysed.filter(({mistake}) => mistake)) {
    add(curve, 'circle', {cx: `${across(position.ply)}%`, cy: `${down(position)}%`, r: 4.5,
                          class: position.mistake});
  }
}
