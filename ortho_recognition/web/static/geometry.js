// Which object a point belongs to, and where labels go. A box is [left, top, right, bottom].

const CLEARANCE = 8; // pixels

const groups = (values, size) => Array.from({ length: values.length / size }, (_, i) => values.slice(i * size, (i + 1) * size));

export function bounds(corners) {
  const [xs, ys] = [0, 1].map((axis) => corners.filter((_, index) => index % 2 === axis));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export const gap = ([left, top, right, bottom], x, y) => Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));

const overlap = (a, b) => Math.max(Math.min(a[2], b[2]) - Math.max(a[0], b[0]), 0) * Math.max(Math.min(a[3], b[3]) - Math.max(a[1], b[1]), 0);

const area = (box) => overlap(box, box);

// A point on the object's own pixels, about halfway down.
export function middle(patches) {
  const [left, top, width] = groups(patches, 4).slice(patches.length / 12, patches.length / 6 + 1).sort((a, b) => b[2] - a[2])[0];
  return [left + width / 2, top];
}

function encloses(corners, x, y) {
  const points = groups(corners, 2);
  const crossings = points.filter(([ax, ay], index) => {
    const [bx, by] = points.at(index - 1);
    return ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay);
  });
  return crossings.length % 2 === 1;
}

// The object whose own pixels are nearest, if they are within `tolerance` or its outline goes round the point.
// An outline alone would not do: it also goes round whatever stands in front of its object.
export function objectAt(outlines, x, y, tolerance) {
  let best = { distance: Infinity };
  for (const { object, corners, patches } of outlines) {
    const gaps = groups(patches, 4).map(([left, top, width, height]) => gap([left, top, left + width, top + height], x, y));
    const distance = Math.min(...gaps);
    if (distance < best.distance && (distance <= tolerance || encloses(corners, x, y))) best = { distance, id: object.id };
  }
  return best.id;
}

// For each label, in order of importance, a box beside or on its object that covers no earlier label, or else null.
// A place `isUnclear` if the label could be taken for another object's.
// A label has its `size`, the box `around` its object, and the `choice` of place that it had, which it tries to keep.
export function placeLabels(labels, width, height) {
  const placed = [];
  return labels.map((label) => {
    const [[w, h], [left, top, right, bottom]] = [label.size, label.around];
    const xs = [(left + right - w) / 2, left, right - w, left - 0.75 * w, right - 0.25 * w];
    const ys = [top - h - 2, top + 2, bottom + 2, (top + bottom - h) / 2, bottom - h - 2];
    const near = [...xs.flatMap((x) => ys.map((y) => [x, y])), ...ys.flatMap((y) => [[right + 2, y], [left - w - 2, y]])];
    const corners = [...near, ...xs.flatMap((x) => [[x, ys[0] - h], [x, ys[2] + h]])];
    let best = null;
    corners.forEach((corner, choice) => {
      const [x, y] = [Math.max(Math.min(corner[0], width - w), 0), Math.max(Math.min(corner[1], height - h), 0)];
      const box = [x, y, x + w, y + h];
      if (placed.some((other) => overlap(box, other) > 0)) return;
      const hides = (other) => ((other === label ? 0.5 : 1) * overlap(box, other.around)) / Math.min(area(other.around) + 1, w * h);
      const cost = labels.reduce((sum, other) => sum + hides(other), 0) + 0.004 * choice - (choice === label.choice ? 0.15 : 0);
      if (!best || cost < best.cost) best = { box, choice, cost, isApart: choice >= xs.length * ys.length };
    });
    if (!best) return null;
    placed.push(best.box);
    const margin = best.box.map((edge, side) => edge + (side < 2 ? -CLEARANCE : CLEARANCE));
    return { ...best, isUnclear: best.isApart || labels.some((other) => other !== label && overlap(margin, other.around) > 0) };
  });
}
