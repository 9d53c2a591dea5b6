"""What the invented parliament talks about. None of it describes a real place, person or measure."""

from typing import NamedTuple


class Topic(NamedTuple):
    committee: str
    subjects: tuple[str, ...]
    """What debates and documents are named after."""
    people: tuple[str, ...]
    concerns: tuple[str, ...]


def _topic(committee: str, *lists: str) -> Topic:
    return Topic(committee, *(tuple(items.split(", ")) for items in lists))


TOPICS = {
    "fisheries": _topic(
        "Rural Affairs",
        "fishing quotas, inshore fisheries, harbour dredging, shellfish exports, trawler safety",
        "trawler crews, inshore fishermen, harbour masters, fish processors",
        "the cod quota, mackerel stocks, lobster landings, the fishing fleet, bycatch limits, harbour dues, "
        "vessel licences, spawning grounds, net mesh sizes, the fish market",
    ),
    "farming": _topic(
        "Rural Affairs",
        "dairy farming, hill farm payments, livestock disease, farm tenancies, the grain harvest",
        "dairy farmers, tenant farmers, shepherds, rural vets",
        "milk prices, cattle testing, sheep grazing, fertiliser bills, farm subsidies, the wheat harvest, "
        "livestock markets, small abattoirs, soil quality, hedgerow grants",
    ),
    "hospitals": _topic(
        "Health",
        "hospital waiting lists, ambulance response times, nurse recruitment, cancer screening, maternity wards",
        "nurses, junior doctors, paramedics, patients awaiting surgery",
        "hospital beds, emergency wards, cancer diagnosis, ambulance cover, cancelled operations, "
        "outpatient clinics, midwife numbers, waiting lists, medicine shortages, intensive care",
    ),
    "pensions": _topic(
        "Health",
        "the state pension, care home fees, dementia care, the retirement age, support for carers",
        "pensioners, unpaid carers, elderly residents, care home staff",
        "pension credit, retirement savings, home care visits, dementia support, respite breaks, "
        "the winter allowance, care home places, loneliness in old age, widows' pensions, sheltered flats",
    ),
    "schools": _topic(
        "Education",
        "school funding, teacher pay, free school meals, exam reform, special educational needs",
        "teachers, head teachers, parents of young pupils, classroom assistants",
        "class sizes, the primary curriculum, school meals, exam results, pupil attendance, literacy lessons, "
        "school buildings, teacher training, nursery places, textbooks",
    ),
    "culture": _topic(
        "Education",
        "public libraries, museum funding, regional theatres, heritage buildings, live music venues",
        "librarians, museum curators, musicians, theatre companies",
        "library opening hours, museum collections, arts grants, touring orchestras, gallery admission, "
        "listed monuments, the summer festival, local archives, rehearsal space, heritage crafts",
    ),
    "railways": _topic(
        "Transport",
        "rail fares, branch line reopening, station access, railway electrification, rural bus routes",
        "commuters, train drivers, rail passengers, bus operators",
        "season tickets, the train timetable, signalling faults, overcrowded carriages, platform lifts, "
        "rail freight, level crossings, evening buses, ticket offices, track renewal",
    ),
    "housing": _topic(
        "Communities",
        "private rents, social housing, homelessness, eviction notices, empty homes",
        "private renters, first-time buyers, housing associations, homeless families",
        "rent increases, affordable homes, damp and mould, landlord registration, mortgage deposits, "
        "temporary accommodation, planning permission, rough sleeping, leasehold charges, council housing",
    ),
    "policing": _topic(
        "Justice",
        "neighbourhood policing, knife crime, court backlogs, prison overcrowding, victims' rights",
        "police officers, victims of crime, magistrates, probation staff",
        "police patrols, burglary, knife offences, sentencing guidelines, delayed trials, prison places, "
        "reoffending, legal aid, witness protection, shoplifting",
    ),
    "flooding": _topic(
        "Environment",
        "flood defences, river pollution, sewage overflows, reservoir safety, wetland restoration",
        "flooded households, river trusts, drainage boards, anglers and swimmers",
        "flood barriers, sewage discharges, river water quality, storm drains, flood insurance, embankments, "
        "the flood plain, leaking water mains, rainfall warnings, pumping equipment",
    ),
    "broadband": _topic(
        "Economy",
        "rural broadband, mobile coverage, data protection, online fraud, AI regulation",
        "software firms, remote workers, internet providers, network engineers",
        "fibre connections, broadband speeds, phone masts, personal data, cyber attacks, digital skills, "
        "online scams, AI systems, data centres, mobile signal",
    ),
    "industry": _topic(
        "Economy",
        "the steel industry, factory closures, apprenticeships, export tariffs, the minimum wage",
        "steelworkers, apprentices, manufacturers, trade unions",
        "the blast furnace, redundancy pay, factory orders, import tariffs, skilled jobs, supply chains, "
        "shift wages, the foundry, industrial investment, workplace injuries",
    ),
}

NEW_TOPIC = _topic(
    "Energy",
    "tidal power, the tidal lagoon, tidal turbines, marine energy",
    "turbine builders, tidal developers, marine energy researchers",
    "tidal turbines, the lagoon wall, renewable electricity, subsea cables, tidal generation, the estuary barrage",
)
"""Nobody has spoken of it until the demo's second act."""

SEATS = {
    "Saltmarsh": ("fisheries", "flooding"),
    "Gullhaven": ("fisheries", "pensions"),
    "High Fell": ("farming", "broadband"),
    "Barley Vale": ("farming", "flooding"),
    "Northgate": ("hospitals", "pensions"),
    "Linden Park": ("hospitals", "schools"),
    "Old Quarter": ("culture", "housing"),
    "College Green": ("schools", "culture"),
    "Junction East": ("railways", "industry"),
    "Ferry Cross": ("railways", "broadband"),
    "Tannery Row": ("housing", "policing"),
    "Ironbridge Moor": ("industry", "policing"),
}
"""Each constituency's member has two interests, and each topic has two members."""

SPEECH = (
    "I have met {people} in my constituency, and their first worry is {one}.",
    "Will the minister say what has been done about {one} since we last debated {subject}?",
    "We cannot discuss {subject} without facing the question of {one}.",
    "The figures on {one} are stark, and those on {two} are no better.",
    "{People} wrote to me again last week about {one}.",
    "I welcome the review of {one}, but it says nothing of {two}.",
    "A fair settlement on {subject} must begin with {one} and {two}.",
    "For years {people} have warned us about {one}.",
    "I ask the government to publish its assessment of {one} before the recess.",
    "Other countries have shown what steady attention to {one} can achieve.",
)
COURTESY = (
    "I am grateful for the chance to speak.",
    "I congratulate my colleague on securing this debate.",
    "I shall be brief, as many others wish to contribute.",
    "This should not be a matter of party.",
    "I hope that we shall have a clear answer today.",
    "The House deserves better than another delay.",
)
PAPER = (
    "This paper sets out the present position on {subject}, with particular regard to {one}.",
    "Evidence from {people} points to growing concern about {one} and {two}.",
    "The department proposes to review {one} within twelve months.",
    "Spending on {one} has not kept pace with need, and the outlook for {two} is uncertain.",
    "{People} are invited to comment on the proposals for {one}.",
    "An annual statement on {one} would be laid before the House.",
    "Regional figures show wide differences in {one}.",
    "The committee recommends that {people} be consulted before any change to {two}.",
)
DEBATE_TITLES = ("{Subject}", "Motion on {subject}", "Question on {subject}", "Statement on {subject}")
PAPER_TITLES = (
    "Committee report on {subject}",
    "Consultation on {subject} and {one}",
    "Draft regulations on {subject}",
    "Written question on {one}",
    "Petition from {people} on {one}",
    "Audit of {subject}",
)
