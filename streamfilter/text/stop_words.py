"""Function words: articles, prepositions, conjunctions, pronouns and auxiliaries.

A word that can name a topic in its language, once case and accents are folded, is left out: English `it`, `us`, `who`
and `will`, Spanish `este` and `estado`, French `or` and `été`. Other languages need no list, since weighting
discounts what is common.
"""

STOP_WORDS = {
    "ca": """a al als amb aquell aquella aquest aquesta aquestes aquests això com d de del dels des el ell ella els em
        en entre és ha han hem hi ho i jo l la les li més n ni no nosaltres o pel pels per perquè però que qui s se
        sense seu seva si sobre també un una uns va""",
    "da": """af at blev da de dem den denne der det dette du efter eller en er et for fra han har hun hvis i ikke jeg
        med men og også om på sig som til var vi""",
    "de": """aber als am an auch auf aus bei bin bis da das dass dem den denn der des die dies diese diesem diesen
        dieser dieses doch durch ein eine einem einen einer eines er es für haben hat hatte ich ihr ihre im in ist mit
        nach nicht noch nur oder sich sie sind so über um und uns vom von vor war was wenn werden wie wir wird wurde zu
        zum zur""",
    "en": """a about after also am an and any are as at be because been before being between both but by could did do
        does each for from had has have having he her here him his how i if in into is its me my nor not of on or our
        ours s shall she should so some such t than that the their them then there these they this those through to too
        until upon very was we were what when where whether which while whom whose why with would you your""",
    "es": """a al ante aquel aquella aquí así aunque como con cual cuales cuando de del desde donde e el ella ellas
        ello ellos en entre es esa esas ese eso esos esta están estas esto estos fue ha había han hasta hay he hemos la
        las le les lo los me mi muy ni no nos nosotros nuestra nuestro o os para pero por porque pues que quien se sea
        si sido sin sino sobre son su sus también te tu u un una unas unos usted ustedes y ya yo""",
    "fr": """à au aux avec c ce cela ces cet cette d dans de des donc dont du elle elles en est et il ils j je l la le
        les leur leurs lui m me même n ne nos notre nous on ont ou par pas pour qu que qui s sa sans se ses si sont sur
        un une vos votre vous y""",
    "gl": """a ao aos as co coa como con cun cunha da das de do dos e ela eles en entre esa ese esta iso isto lle máis
        me moi na nas nin no non nos o os ou para pero pola polo por porque que se sen seu sobre son súa tamén un unha
        vostede vostedes xa""",
    "it": """a ad agli al alla alle anche che chi ci come con d da dal dalla degli dei del dell della delle di e ed gli
        ha hanno ho i il in io l la le lo ma mi ne nei nel nell nella noi non o per perché quella quello questa questo
        se si sono su sua sul sulla suo tra un una uno""",
    "nl": """aan al als bij dan dat de deze die dit door dus een en er had heb hebben heeft het hij hun ik in is je maar
        met mijn naar niet nog of om ons ook op over te tot u uit van voor wat we wij wordt worden ze zich zij zijn
        zo""",
    "no": """at av ble da de dem den denne der det dette du eller en er et etter for fra han har hun hvis i ikke jeg med
        men og også om på seg som til var vi""",
    "pt": """a ao aos as com como da das de do dos e ela ele eles em entre essa esse esta foi há isso isto já lhe mais
        mas me na não nas nem no nos o os ou para pela pelo por porque que se sem seu sobre sua também um uma""",
    "sv": """att av de dem den denna det detta du där efter eller en ett från för han har hon i inte jag med men och
        också om på sig som till var vi är""",
}
