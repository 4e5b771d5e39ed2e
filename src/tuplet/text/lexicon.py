"""Small closed classes of English words, in lower case."""

import re
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Pronouns that point back to someone already named.
REFERRING = _words("he she it they who which that one another other others both each")
# Pronouns that are labelled as a noun.
STANDS_FOR = {"someone": "person", "somebody": "person", "everyone": "people", "everybody": "people"}

# Function words, small numbers and dates.
NEVER_LABELS = REFERRING | _words(
    """i me my mine myself we us our ours ourselves you your yours yourself him his himself her hers herself
    its itself them their theirs themselves each-other one-another whom whose what where this these those
    there here something anything nothing everything anyone anybody nobody none some any all many several few
    two three four five six seven eight nine ten a an the and or but of in on at to by for from with as
    monday tuesday wednesday thursday friday saturday sunday today yesterday tomorrow circa
    january february april june july august september october november december"""
)

# Words for people.
MALE = _words("man boy guy gentleman father dad son brother husband groom grandfather uncle male policeman fisherman")
FEMALE = _words("woman girl lady mother mom mum daughter sister wife bride grandmother aunt female ballerina")
PEOPLE = (
    MALE
    | FEMALE
    | _words(
        """person people child kid adult teenager teen youth baby infant toddler couple family crowd audience team crew
        friend parent grandchild grandson granddaughter grandpa grandma cousin nephew niece companion colleague
        astronaut athlete backpacker baker bartender baseman batter bicyclist biker boarder bridesmaid builder
        cameraman catcher cheerleader chef climber clown coach commuter competitor conductor cook cop cowboy cowgirl
        customer cyclist dancer diver dj doctor driver drummer entertainer equestrian farmer fighter firefighter fireman
        footballer goalie goalkeeper golfer guard guest guide guitarist gymnast handler hiker hitter host instructor
        jockey jogger kayaker lifeguard miner monk motorcyclist motorist mountaineer musician nun nurse officer official
        onlooker passenger patient patron pedestrian performer photographer pilot pirate pitcher player police priest
        protester pupil quarterback racer referee rider rollerblader runner sailor shopper singer skateboarder skater
        skier snowboarder soldier spectator staff student surfboarder surfer swimmer teacher teammate tourist trainer
        traveler umpire vendor visitor waiter waitress wakeboarder waterskier windsurfer worker wrestler"""
    )
)
_CHILDREN = _words("child kid boy girl baby infant toddler")
# What else a word for people asks for, in a search.
KINDS = {
    "person": PEOPLE,
    "people": PEOPLE,
    "human": PEOPLE,
    "child": _CHILDREN,
    "kid": _CHILDREN,
    "baby": _words("infant toddler"),
}

# Words that name the same thing, British and American ones among them.
_SYNONYMS = """man, guy, gentleman; woman, lady; boy, lad; girl, lass; child, kid; baby, infant; teenager, teen;
    cyclist, bicyclist; policeman, cop; firefighter, fireman; goalkeeper, goalie; spectator, onlooker;
    dog, doggy, doggie; puppy, pup; kitten, kitty; rabbit, bunny; seagull, gull; ladybug, ladybird; cow, cattle;
    car, automobile, auto, motorcar; truck, lorry; bicycle, bike; motorcycle, motorbike; taxi, cab, taxicab;
    airplane, plane, aeroplane, aircraft; tram, streetcar; stroller, pram, pushchair; sled, sledge; railroad, railway;
    traffic light, stoplight; sidewalk, pavement; highway, motorway, freeway; parking lot, car park; harbor, harbour;
    ocean, sea; forest, woods, woodland; stream, creek, brook; shore, seashore, shoreline; store, shop;
    theater, theatre; apartment, flat; bathroom, restroom; living room, sitting room, lounge; couch, sofa, settee;
    refrigerator, fridge; television, tv; phone, telephone, cellphone; remote, remote control; faucet, tap;
    bathtub, tub; carpet, rug; counter, countertop; donut, doughnut; hot dog, hotdog; burger, hamburger;
    cookie, biscuit; racket, racquet; tie, necktie; pants, trousers; rock, stone"""


def _synonyms(groups: str) -> dict[str, frozenset[str]]:
    """Each word's synonyms, from groups like "a, b; c, d, e"."""
    synonyms = {}
    for group in groups.split(";"):
        words = [word.strip() for word in group.split(",")]
        for word in words:
            synonyms[word] = frozenset(words) - {word}
    return synonyms


SYNONYMS = _synonyms(_SYNONYMS)

# Words for the picture itself or its layout, which a catalogue's title puts where the subject would be.
PICTURES = _words(
    """photo photograph picture image portrait self-portrait snapshot shot view panorama postcard close-up closeup scene
    detail row"""
)
# Kinds of place that end or begin a name, as in "St. Luke's Church" and "Lake Erie", and are seldom a town's.
SITES = _words(
    """abbey airport avenue bay beach bridge canal canyon castle cathedral cemetery chapel church college dam dock
    factory farm forest garden hall harbor harbour hospital hotel lake library lighthouse market mill mine mosque
    mountain museum palace park pier pond restaurant river road school square stadium station store street synagogue
    temple theater theatre tower university valley zoo"""
)

# Words that stand in a role's place in a sentence, but would tell nobody anything as its label.
VAGUE = _words(
    "group pair lot bunch number kind type set thing object item piece part picture photo photograph image view"
)
# What people and animals wear or carry on them.
WORN = _words(
    """shirt t-shirt jacket hat coat dress shorts pants jeans trousers uniform suit sweater helmet glasses sunglasses
    goggles clothes clothing outfit costume top vest cap wetsuit jersey collar gear sweatshirt swimsuit bikini trunk
    skirt scarf glove boot shoe sandal hoodie bandanna bandana headband headphone mask robe overalls snowsuit tie
    backpack purse leash harness attire apron blouse gown necklace tattoo"""
)
BODY = _words(
    "hair beard mohawk mouth hand face head tongue arm leg back foot eye ear nose neck cheek shoulder knee lap tail"
)
TACIT = _words("be have see show picture")  # verbs that training reads as no predicate at all
COLOURS = _words("red blue black white green yellow pink orange purple brown grey gray")
# Words for where in the picture something is, which name no place.
BEARINGS = _words("background foreground front side left right center centre middle distance direction down up camera")

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")


@lru_cache(maxsize=100_000)
def is_word(token: str) -> bool:
    """Whether `token` could be a label: two letters or more, with no digit and no mark but hyphens."""
    return len(token) > 1 and _WORD.fullmatch(token) is not None
