// Events end in any order, and each draws the whole element. So a view that comes after a newer one,
// or that belongs to a conversation that was left, is replaced before the browser paints it.
let newest = { id: null, number: 0, value: null };
const left = new Set();
watch("value", () => {
  const [, id, number] = /^<!--(\w+) (\d+)-->/.exec(props.value) ?? [];
  if (!id) return;
  if (left.has(id) || (id === newest.id && Number(number) < newest.number)) {
    props.value = newest.value;
    return;
  }
  if (id !== newest.id) left.add(newest.id);
  newest = { id, number: Number(number), value: props.value };
});
