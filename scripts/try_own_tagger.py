"""Measures what a study's own tagger gains on a new kind of catalogue: a made-up wine shop.

Run it as `python scripts/try_own_tagger.py`. No tagger is trained on the wordings below.
"""

from random import Random

from train_tagger import of_shop

from crs_assets.study.sections import TaggerSpec
from crs_assets.text.wishes.grammar import Grammar, Template, lines_of
from crs_assets.text.wishes.tagger import shipped_tagger
from crs_assets.text.wishes.training import Schedule, trained_tagger

WINES = {
    "word": "wine",
    "brands": "Torres, Penfolds, Antinori, Cloudy Bay, Louis Jadot, Concha y Toro, Barefoot",
    "category": "red, white, sparkling, dessert, fortified, orange, rose",
    "columns": {
        "grape": "merlot, riesling, pinot noir, malbec, chenin blanc, syrah, tempranillo, gamay",
        "region": "Rioja, Mosel, Napa Valley, Tuscany, Barossa, Loire, Douro, Mendoza",
        "body": "full bodied, crisp, oaky, dry, off-dry, tannic, fruity",
        "closure": "cork, screw cap",
    },
    "numbers": "price, alcohol, acidity, critic points, cellar years",
}
WORDINGS = """
request | pour me <a/some> [{value}](value want) [{genre}](value want)
request | a bottle of [{value}](value want) would go down well
request | my cellar is short of [{value}](value want) and [{value}](value want)
request | [{value}](value refuse) gives me a headache, got any [{genre}](value want)?
request | steer clear of [{maker}](name refuse), I'm after [{value}](value want)
request | either [{value}](value want) or failing that [{value}](value or)
request | whatever you stock from [{maker}](name want maker) for [under {sum}](amount want)
request | keep the [{number_attribute}](attribute of) [{bound}](amount want)
request | we opened a [{title}](title like) and everyone asked for more
request | the [{title}](title dislike) tasted like vinegar
request | strike the [{value}](value drop), a [{value}](value want) suits the meal better
request | the [{attribute}](attribute any) is all the same to me
request | match the [{attribute}](attribute same) of [{title}](title named source)
question | remind me of the [{attribute}](attribute asked) of [{one}](item named)
question | what [{attribute}](attribute asked) does [{title}](title named) have?
reaction like chooses | put [{one}](item like) in my basket
"""
N_MESSAGES = 400


def main() -> None:
    maker, grammar, spec = of_shop(WINES, Random(0)), Grammar.read(), TaggerSpec()
    aside = Grammar([Template("answers", line) for line in lines_of(WORDINGS)], grammar.lists)
    own = trained_tagger(
        [maker.generated("generated", spec.messages, grammar)],
        [maker.generated("validation", 50, grammar)],
        Schedule(spec.epochs, spec.learning_rate, spec.seed),
        shipped_tagger(),
    )
    print(own.card.epochs)
    for wordings, templates in (("set aside", aside), ("of the training", grammar)):
        messages = maker.generated(wordings, N_MESSAGES, templates).draw(Random(1))
        for name, tagger in (("shipped", shipped_tagger()), ("own", own)):
            found = [tagger.tag(each.text, maker.hints(each.text)) for each in messages]
            pairs = zip(found, messages, strict=True)
            n_right = sum((a.act, a.spans) == (b.act, b.spans) for a, b in pairs)
            print(f"{name}, on wordings {wordings}: {n_right} of {N_MESSAGES}")


if __name__ == "__main__":
    main()
