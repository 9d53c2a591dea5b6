"""The words that stand before a member's surname, such as `Mr`, `señora` and `Abgeordneter`.

Offices that others hold too (`President`, `Secretary`, `Dr`) are left out: the surname after them is seldom a member's.
"""

FORMS_OF_ADDRESS = {
    "ca": "senyor senyora sr sra diputat diputada senador senadora",
    "cs": "pan pana paní poslanec poslance poslankyně senátor senátorka",
    "da": "hr fru",
    "de": "herr herrn frau abgeordnete abgeordneter abgeordneten abg kollege kollegen kollegin",
    "el": "κύριος κύριε κύριο κυρία βουλευτής",
    "en": """mr mrs ms miss mdm madam hon senator senators sen sens representative representatives rep reps congressman
        congresswoman deputy mp lord lady baroness""",
    "es": "señor señora sr sra diputado diputada senador senadora",
    "fi": "edustaja kansanedustaja",
    "fr": "m mme monsieur madame député députée sénateur sénatrice",
    "gl": "señor señora sr sra deputado deputada",
    "it": "onorevole deputato deputata senatore senatrice signor signora",
    "nl": "heer meneer mevrouw dhr mevr kamerlid collega",
    "no": "representant representanten",
    "pl": "pan pana pani poseł posła posłanka senator",
    "pt": "senhor senhora sr sra deputado deputada senador senadora",
    "ro": "domnul domnule doamna deputat deputatul senatorul",
    "ru": "господин госпожа депутат сенатор",
    "sv": "herr fru ledamot ledamoten",
    "tr": "sayın milletvekili",
    "uk": "пан пані депутат депутатка",
}
