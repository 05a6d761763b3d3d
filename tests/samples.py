"""Texts that several tests share."""

import random

NOTICE = (
    "{} to present at the annual spring conference of health care investors "
    "in the main hall of the city museum"
)
REPORT = (
    "The central bank entered the market to arrange {} billion dollars of repurchase agreements, "
    "a spokesman said. Dealers said that overnight funds were trading close to their usual level "
    "when the bank began its temporary and indirect supply of reserves to the banking system, "
    "and that they expect a quiet end to the week."
)


def word(number):
    """A made-up word in lower case, different for each number."""
    return "".join("bcdfghjklm"[int(digit)] + "y" for digit in str(number))


def prose(length, seed=0):
    """Made-up words with no fact among them."""
    rng = random.Random(seed)
    return " ".join(word(rng.randrange(100, 9999)) for _ in range(length))


OPENING = """
The harbour bridge at Port Alma reopened on Monday after six weeks of repairs to its cables, ending
a closure that had split the town and doubled many journeys to work. Engineers found rust inside the
main cables during a routine inspection in the winter, and the council shut the crossing the same
night. Workers then unwrapped each cable, dried it with warm air and sealed it again, working in
shifts so that the job would be done before the summer visitors arrive. The mayor, who cut a ribbon
at the northern end, thanked residents for their patience and said that the bridge should now last
for another generation. Buses return to their usual routes at once, and the temporary ferry that
carried commuters across the harbour will stop running at the end of the week. Shop owners near the
southern ramp said that trade had suffered badly while the road was empty, and some have asked the
council for help with their rent. A baker who has worked on the quay since childhood said that her
morning queue had vanished overnight and that she had thrown away more bread than she sold. The
council has promised to look at every claim and to answer before the next meeting of its finance
committee, which will also hear a report on how the rust went unnoticed for so long.
"""
ARTICLE = f"""{OPENING}
The repairs were paid for from a reserve that had been set aside for the library roof, and the
library will now have to wait. About 40 workers took part, most of them from a firm that looks after
bridges along the whole coast. They also fitted sensors that measure damp inside the cables and send
a warning to the town hall. Cyclists and walkers must wait a little longer, because the new railings
for the footpath are still at the factory. Until they arrive, a free shuttle will carry bicycles
over the bridge. The harbour master said that ships were never affected by the work.
"""
OTHER_ENDING = f"""{OPENING}
In other news, the youth orchestra has chosen the music for its autumn concert, which will include a
symphony by a local composer and a suite of dances. Rehearsals take place in the school gym, and the
conductor is looking for players of the oboe and the horn. The garden society, meanwhile, has warned
its members about a beetle that eats the leaves of lilies, and advises picking the insects off by
hand in the early morning. Its plant sale raised enough money to buy a greenhouse for the hospital,
where patients will be able to grow tomatoes and herbs for the kitchen.
"""
REWRITE = """
Port Alma's harbour bridge opened again on Monday following six weeks of cable repairs, bringing to
an end a closure that divided the town and doubled many commutes. In a routine winter inspection,
engineers discovered rust in the main cables, and the council closed the crossing that night. Crews
unwrapped every cable, dried it using warm air and resealed it, working shifts to finish before the
summer visitors come. Cutting a ribbon at the northern end, the mayor thanked residents for being
patient and said the bridge ought to last another generation. Buses go back to their normal routes
immediately, while the temporary commuter ferry across the harbour stops at the end of the week.
Owners of shops by the southern ramp said trade suffered badly with the road empty, and some have
asked the council to help with rent. One baker, on the quay since childhood, said her morning queue
disappeared overnight and she threw out more bread than she sold. The council promised to examine
each claim and reply before its finance committee next meets, when a report on how the rust went
unnoticed so long will also be heard.

Money for the repairs came from a reserve meant for the library roof, so the library must now wait.
Some 45 workers were involved, mostly from a company that maintains bridges along the coast. They
also installed sensors that track damp in the cables and warn the town hall. Walkers and cyclists
have a little longer to wait, as the footpath's new railings remain at the factory. A free shuttle
will take bicycles across the bridge until they come. Ships were never affected by the work,
according to the harbour master.
"""
