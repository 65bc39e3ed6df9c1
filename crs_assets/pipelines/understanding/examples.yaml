# Clauses of each kind, written by a language model, with | between them. TITLE, GENRE, PERSON and
# YEARS stand for a name, and PLACE for words such as "the second one".

# Asks for recommendations, and says nothing about which.
open request: >-
  recommend me something | could you suggest a film? | i need something to watch |
  got any suggestions? | what should I watch next? | what's good to watch this evening? |
  any good films? | suggest a book | help me pick a movie | i want a recommendation |
  give me a few titles | what do you recommend? | show me some movies | surprise me |
  anything is fine | just pick something | whatever you think is good |
  i'm looking for a film for tonight | would you be able to recommend a good one? |
  may I have some suggestions, please | recomend a movie pls | can u sugest a film | movie tips? |
  recommendations please | a film, please | i'd like to see a movie this weekend |
  what can you suggest? | which films would you recommend to me? | do you have a tip for me? |
  list some good movies | name a film I should see | make me a list | give me your top five |
  what are the best films ever? | what is popular? | what are people watching? |
  what is the greatest movie? | i'm bored, find me a film | i don't know what to watch |
  I don't know what I want | no idea, you choose | what should i read next |
  looking for a good read | can I have a movie reccomendation | tell me a good movie |
  i want to watch something | please give me a title | do you know any good films? |
  where is my recommendation? | i asked for a recommendation | just give me the name of a film |
  can you help me find a movie to watch? | which movie should we put on? | any ideas? |
  what would you suggest? | do you have any recommendations for me? |
  i would like some film suggestions from you | hit me with your best pick | movies |
  find me a film | what are some must-watch films? | could I get a list of movies? |
  give me ten of them | I don't care, anything | what movies would you suggest I see? |
  ask me some questions and then recommend a film | is there a film you can recommend? |
  you haven't recommended anything yet | what's worth watching? |
  I am hoping you can point me to a good film | what series do you recommend? |
  can you do that for me with a list? | any recs | so are you going to recommend a movie or not |
  i need film for tonight with my roommate | pls suggest me movie |
  can you recommend me some movies to watch | give movie | what movie you can advise me |
  tell me what to watch, i have no idea | could you make a list of films for me to go through |
  i finished my exams and now i would like to watch a movie | i am searching a good film |
  suggestion pls | what do you propose for this evening | stop talking and recommend a film |
  name three movies worth my time | can you tell me about some good movies i could watch |
  what would be a nice film to see | i want you to suggest me one single movie |
  which movie is your recommendation for today | do u have a film for me |
  any random movie will do | i'm still waiting for a suggestion |
  you said you can recommend movies so do it | what are the top rated movies |
  which films does everybody have to see once | recommand me a book |
  what book you would advice me to read | i need a novel for the holidays |
  help me choose what to see | how about you just list a few films |
  why don't you suggest something first | let's start with some recommendations |
  i have no preference, suggest whatever | wat shud i watch | gimme a movie |
  is there anything good to watch at all | what is trending right now |
  i was wondering if you could maybe propose a few films to me |
  we cant decide on a movie, can you | pick a film for us | show me what movies you have |
  what is a movie that you think i would enjoy | i came here to get a film tip |
  can i get ur top 3 | movie recommendation | please answer with a list of movie titles |
  tell me the best movie you know of | i would like to be recommended a film | what to watch |
  any movie you could suggest for me would be nice | so what film do i watch then

# Asks for further or other ones.
more: >-
  more | more please | show me more | any others? | what else? | anything else? | something else |
  another one | give me another | next | keep going | different ones please |
  can I have some other options? | do you have more? | what else have you got? | try again |
  other suggestions? | one more, please | what else is there? | a few more |
  could you suggest a different movie? | i want something different | got anything better? |
  a longer list please | recommend something other than that | are there any more? |
  can you give me more recommendations | others | i need more ideas | show me the next ones |
  let's try something else | give me some new ones | any alternatives? |
  do you have any other films? | something I haven't seen yet | can you think of another? |
  more suggestions | is that all? | what other movies would you recommend? |
  i'd like to see some other titles | another movie? | do you have other movies than these |
  give me 5 more | recomend another | what other films are on your list |
  can you suggest something besides those | next movie pls | more options |
  and what else can you recommend | is this the only movie you know, give me others |
  anything apart from PLACE? | i want to see a second list | moar | one other suggestion maybe |
  could you extend the list a bit | swap these for different ones |
  give me a movie you didnt mention yet | new list | show the rest |
  continue with the recommendations | three is not enough, i need more | tell me more movies |
  what are my other choices | have another go | any other film that you can advise |
  somthing else plz

# Says what is wanted or refused.
wish: >-
  GENRE | GENRE movies | a GENRE please | some GENRE films | GENRE and GENRE | GENRE or GENRE |
  GENRE GENRE | GENRE? | GENRE! | I like GENRE | i love GENRE movies | i'm into GENRE and GENRE |
  I prefer GENRE | I enjoy GENRE, GENRE and GENRE films | i'm in the mood for GENRE |
  something GENRE | maybe GENRE | how about a GENRE? | what about GENRE? |
  what about some GENRE movies? | can you recommend a GENRE movie? |
  could you give me a good GENRE? | do you have any GENRE films? | any GENRE recommendations? |
  do you know a good GENRE? | what is a good GENRE to watch? | which GENRE should I see? |
  what are the best GENRE movies? | which is the best GENRE film ever made? | top GENRE films |
  list of GENRE movies | find me a GENRE | give me more GENRE | another GENRE movie |
  i want a GENRE instead | now GENRE | ok then GENRE | actually no something GENRE | no, GENRE |
  no i want GENRE | yes, GENRE | yes I'm after a GENRE | just GENRE | only GENRE |
  make it GENRE after all | switch to GENRE | GENRE for example | I don't like GENRE | no GENRE |
  no GENRE please | nothing too GENRE | not GENRE | i hate GENRE movies | I can't stand GENRE |
  GENRE is not my thing | anything but GENRE | less GENRE | i'm not into GENRE or GENRE |
  everything except GENRE | without GENRE | I do not want a GENRE film | i'm tired of GENRE |
  not too long and GENRE | GENRE without GENRE | my favourite genre is GENRE |
  a GENRE with a bit of GENRE | what if I'd rather have GENRE? |
  is there a GENRE you would recommend? | which GENRE films do you recommend? | something YEARS |
  something from YEARS | a GENRE from YEARS | YEARS | YEARS movies | YEARS ones please |
  GENRE from YEARS and YEARS | do you have anything YEARS? | are there any YEARS films? |
  a film released YEARS | it has to be from YEARS | nothing YEARS |
  what is the best movie of YEARS? | i like YEARS films | it should be YEARS |
  can you suggest something YEARS? | not from YEARS | PERSON | something with PERSON |
  a film by PERSON | PERSON movies | I love PERSON | anything starring PERSON? |
  i'm a fan of PERSON | what movies is PERSON in? | which films did PERSON direct? |
  what has PERSON made? | nothing with PERSON | i can't stand PERSON | a GENRE with PERSON |
  directed by PERSON | PERSON or PERSON | what about PERSON? | my favourite actor is PERSON |
  TITLE | TITLE and TITLE | TITLE, TITLE, TITLE | and TITLE | something like TITLE |
  movies similar to TITLE | more like TITLE | like TITLE | can you recommend films like TITLE? |
  what should I watch if I liked TITLE? | anything in the style of TITLE or TITLE? |
  best TITLE movies | a list of TITLE films | how about something close to TITLE? |
  a GENRE such as TITLE | same genre as TITLE | more like PLACE | something similar to PLACE |
  others like that | more like it | more of those | something similar | more like this one |
  any other films of the same kind? | show me similar ones | can you suggest a similar movie? |
  the same vibe | in the same category | something else by the director of TITLE |
  more from that director | another with the same actor | what else did its director make? |
  with the star of TITLE | the same cinematographer as TITLE | what else is that actor in? |
  from the same decade as TITLE | a movie about sharks | something about time travel |
  a film set in Japan | I want a story about friendship | a heist movie |
  films about artificial intelligence | do you have anything with dragons? |
  can you recommend a superhero film? | a true story | something uplifting | a feel-good film |
  i want to cry | something dark and slow | a movie for a first date |
  something to watch with my kids | what's a good film for a twelve year old? |
  which movie would suit a family evening? | I like movies with a twist | i like pirates |
  I love space and robots | i enjoy films with strong female leads | I don't like vampires |
  no violence | nothing sad | something short | any French films? | what about Korean cinema? |
  what is the best Spanish film? | a pixar movie | i like studio ghibli |
  something less mainstream | something obscure | award winners | films that critics liked |
  it should have a happy ending | it needs to take place at sea | based on a book |
  with lots of explosions | christmas | sports | dinosaurs | spies | something weird |
  maybe one with a clever plot? | how about a film on politics? |
  I'm looking for a story that makes you think | I am 30 and like GENRE |
  movies with love in the title | i want something light after a long day |
  do you know any films about music? | I'm interested in philosophy | i meant pixar |
  there should be car chases | preferably with a good soundtrack | forget that | start over |
  any genre is fine | can you recommend me a GENRE for tonight |
  which GENRE movies are on your list | what GENRE would you suggest to a beginner |
  tell me about some good GENRE movies | is there any GENRE in your database for me |
  are there GENRE movies you can suggest | which GENRE has the best rating |
  what is the most popular GENRE film | i want that it is a GENRE | it should be GENRE not GENRE |
  i want GENRE, not GENRE | not a GENRE, a GENRE please | it must not be a GENRE |
  dont give me GENRE | stop recommending GENRE | no more GENRE movies |
  please remove all GENRE from the list | i said GENRE | i told you i want GENRE |
  i asked for GENRE so give me GENRE | can it be a real GENRE this time |
  give me one that is actually GENRE | more GENRE than that | a bit less GENRE would be nice |
  i am not in the mood of GENRE today | GENRE is boring for me | GENRE movies give me nightmares |
  i never watch GENRE | GENRE is ok too | GENRE sounds good | GENRE is great | i think GENRE |
  i think a GENRE would be best | mostly GENRE but sometimes GENRE | hmm lets say GENRE |
  GENRE pls | gimme GENRE | i wnat GENRE | i like very much the GENRE films |
  my girlfriend only watches GENRE | neither GENRE nor GENRE | i changed my mind, GENRE |
  can we do GENRE now | why not a GENRE | why don't you suggest a GENRE instead |
  do you know what GENRE i could watch | could you list only the GENRE movies you know |
  usually i watch GENRE when i come home from university |
  i have seen a lot of GENRE and want more of it | a mix between GENRE and GENRE |
  it doesn't have to be GENRE | name a GENRE that isn't also GENRE |
  i would be happy with whatever as long as it's not GENRE | enough with the GENRE |
  the genre should be GENRE | i want it YEARS | only YEARS please | they should all be from YEARS |
  not YEARS, i want YEARS | no YEARS movies | i dont like movies from YEARS |
  which movies came out in YEARS | what was popular in YEARS | can you make the list YEARS only |
  same thing but YEARS | is there a GENRE from YEARS | i said from YEARS |
  stop giving me YEARS stuff | YEARS is fine |
  i grew up with films of YEARS so those would be nice | recomend YEARS GENRE |
  i want PERSON in it | PERSON should not be in it | no PERSON please |
  is there a movie where PERSON plays the villain | which PERSON film do you recommend |
  what is the best movie of PERSON | list the films of PERSON | i like the acting of PERSON |
  PERSON is great | PERSON annoys me | i said with PERSON |
  do you know movies from director PERSON | did PERSON make any GENRE i could watch |
  one where PERSON and PERSON play together | books written by PERSON |
  i have seen PERSON in a few things and want more | anybody except PERSON | PERSON in YEARS |
  what is similar to TITLE | which movies are comparable with TITLE |
  is there a film like TITLE but GENRE | i want the feeling of TITLE again |
  something with a plot like TITLE | a movie with the same cast as TITLE |
  nothing like TITLE please | what do fans of TITLE usually watch | for example TITLE |
  like TITLE but not so long | suggest me smth in direction of TITLE |
  can you list movies from the TITLE universe | TITLE kind of movies |
  a crossing of TITLE and TITLE | can you base your suggestions on TITLE |
  do you have more in the way of PLACE | like PLACE but YEARS | a GENRE version of PLACE |
  other movies with this kind of story | recommend one from the director of PLACE |
  i want the opposite of that | more movies of that genre | what other films has she played in |
  i like marvel | i love disney movies | i like a24 | big fan of dreamworks |
  i really enjoy bollywood | i like italian cinema | i love scandinavian films | i like zombies |
  i liked the movies about the cold war | i love plot twists | i like when the bad guy wins |
  i like slow movies | i like dogs | i like cars and racing | i enjoy a gloomy atmosphere |
  i like to laugh | i like it when i have to think | i love beautiful landscapes in a film |
  i like black and white | i like good dialogues | my favourite topic is ancient rome |
  courtroom stories are my favourite | samurai are cool | i am a fan of football |
  i like movies from my country, turkey | i hate superheroes | i dont like marvel |
  i dislike open endings | i don't like blood | not a fan of hollywood |
  i hated every remake i ever saw | subtitles are not for me | jump scares are awful |
  i didn't like any film with talking animals | i am sick of sequels | aliens are boring |
  no disney | not american | nothing where the dog dies | it should be about space |
  not about war please | is there a movie about chess | which films take place in berlin |
  what is a good movie about hackers | tell me a movie where somebody escapes from prison |
  are there films with a female detective | do you have one that is based on real events |
  the story should happen in a school | can you suggest one with a high rating |
  only movies above 8 on imdb | i want one that won an oscar | it should be on netflix |
  under 90 minutes | it has to be in spanish | what can i watch with my grandma |
  what is suitable for small children | i need a film with easy english for learning |
  something to fall asleep to | i had a bad day and need something to cheer me up |
  what should i watch after a breakup | a film where i dont need my brain |
  we are five friends and want a party movie | i want a movie, not a series |
  something not so famous | i want good special effects | mafia | vikings maybe | time loops |
  indian movie | somthing with magic | i study biology so anything about nature |
  the main character should be an antihero | a book with short chapters | can you find a sad one

# Reactions.
like: >-
  I loved TITLE | i liked TITLE | TITLE was great | I really enjoyed TITLE and TITLE |
  big fan of TITLE | TITLE is my favourite | my favorite film is TITLE | i like TITLE |
  I just watched TITLE and adored it | TITLE is amazing | I thought TITLE was brilliant |
  i love films such as TITLE | TITLE and TITLE are good picks | TITLE sounds good |
  I'll go with TITLE | my favourite is TITLE by PERSON | loved it | i liked it |
  I enjoyed that one | that was great | it's one of my favourites | that sounds good |
  sounds interesting | looks fun | that's a great pick | good choice | those look great |
  i like those | I loved them all | these are good suggestions | i liked PLACE |
  PLACE sounds good | I love PLACE | PLACE was excellent | I'll take PLACE |
  PLACE looks interesting | PLACE and PLACE were great | I'll watch that | i will check it out |
  I'll give it a try | that's more like it | perfect | exactly what I wanted | now you've got it |
  seen it and loved it | i have seen them and liked them | yes I loved it |
  oh that one is so good | it was really GENRE, i liked it | what a film |
  I'm going to watch TITLE | that's pretty neat | great recommendations |
  i'll add them to my list | that one's a classic | TITLE is a masterpiece |
  i like TITLE very much | TITLE was so cool | i realy liked TITLE |
  the best movie i ever saw is TITLE | TITLE is the best | i could watch TITLE every day |
  last film i enjoyed was TITLE | i liked the story of TITLE | TITLE was a really good GENRE |
  as a child i loved TITLE | TITLE 10/10 | TITLE was not bad at all |
  i don't like GENRE normally but TITLE was great | my top three are TITLE, TITLE and TITLE |
  i luv TITLE | TITLE made me cry in a good way | ok i take TITLE | TITLE it is |
  i think i will try TITLE tonight | PLACE is a good suggestion | i like PLACE the most |
  PLACE seems nice | i prefer PLACE | PLACE is exactly my taste | i go for PLACE |
  oh i adore PLACE | i want to watch PLACE | PLACE was better than i expected | i like this list |
  finally a good recommendation | these movies are much better | that is a very good GENRE |
  this one i like | nice picks | i like your suggestion | the plot sounds exciting |
  that could be something for me | not bad, i might watch it | i liked the ending of that one |
  PERSON was fantastic in it | cant wait to see it | all three sound great | you convinced me |
  i will read that one

dislike: >-
  I hated TITLE | i didn't like TITLE | TITLE was boring | not a fan of TITLE |
  TITLE is overrated | I don't want to watch TITLE | not TITLE | anything but TITLE |
  TITLE was awful | I couldn't finish TITLE | TITLE got bad reviews | definitely not TITLE |
  TITLE isn't for me | hated it | i didn't like it | I did not enjoy that | that was terrible |
  not for me | sounds dull | that doesn't sound interesting | not those | none of those |
  I don't like any of these | these aren't my taste | not interested | meh | nah not that one |
  i'll pass | I don't like PLACE | not PLACE | PLACE was bad | i hated PLACE | PLACE looks boring |
  PLACE isn't my thing | skip PLACE | too GENRE | that's too GENRE for me | those are too YEARS |
  it was too slow | too long | i found it confusing | ugh no | yuck |
  I don't like that kind of film | not my cup of tea | none of them appeal to me |
  that is not what I want to see | i dont like them | I thought it was a waste of time |
  those look awful | it put me to sleep | not really my style | TITLE sucks |
  i dont like TITLE at all | TITLE is the worst movie ever | i fell asleep during TITLE |
  TITLE was too GENRE for me | please no TITLE | stop recommending TITLE |
  i stopped TITLE after twenty minutes | TITLE was a bad GENRE |
  i never understood the hype about TITLE | TITLE was disapointing | remove TITLE from the list |
  i didnt enjoy TITLE or TITLE | i am not interested in TITLE | TITLE is so cringe |
  i would never watch TITLE again | PLACE is trash | i dont want PLACE |
  PLACE doesn't convince me | PLACE sounds too sad | drop PLACE | PLACE and PLACE are both boring |
  i did not like PLACE so much | i dont like this list | these movies look lame |
  i don't like your suggestions | that plot sounds stupid | this one is not interesting for me |
  nothing here i would watch | the acting in it was horrible | PERSON was so bad in that one |
  i hate that movie | boooring | that one is too childish | no not this film |
  i dislike all three | i tried it once and gave up | i hated the ending of it |
  doesnt sound like my thing | that book was a pain to read

seen: >-
  seen it | I've seen it | i have already seen that | I've watched all of those | seen them all |
  already watched it | I saw PLACE | i've seen PLACE already | seen PLACE and PLACE |
  I have seen TITLE | i already watched TITLE | I saw TITLE last week | yes I have seen it |
  I know all of these | i've read that one | I watched both | I have seen every TITLE film |
  i know that one | you already suggested that | i saw it years ago | I've seen most of them |
  i seen that one | already saw TITLE | i know TITLE already | i watched PLACE yesterday |
  PLACE i know already | i have watched these movies before | saw it in the cinema |
  i allready seen them | i've seen everything on this list | we had to watch TITLE in school |
  i have seen TITLE like five times | i saw the movie you recommended already |
  TITLE and TITLE i have both seen | watched that | i read TITLE last summer | i did see it, yes |
  two of them i already watched | i just came from watching TITLE | i think i saw PLACE as a kid |
  those are all GENRE movies i've already seen

complaint: >-
  that is not a GENRE | that's a GENRE movie | those aren't GENRE | these are all GENRE or GENRE |
  it isn't GENRE at all | that seems more like a GENRE | TITLE is not a GENRE |
  TITLE is a GENRE, not a GENRE | none of these are GENRE films | i think it's a GENRE |
  PLACE is not a GENRE | that is a GENRE again | this is not really GENRE |
  that actually is GENRE | sounds like a GENRE film to me | those are YEARS |
  these are all YEARS movies | still YEARS | TITLE is not from YEARS | some of them are YEARS |
  I think TITLE is YEARS | PERSON isn't in those | none of them is by PERSON |
  PERSON is an actor, not a film | those aren't TITLE films | that's not what I asked for | wrong |
  that is incorrect | no it isn't | you misunderstood me | that's not a real film |
  i don't believe that exists | that's a book | that isn't a movie |
  this has nothing to do with what I said | you're not listening | those don't match |
  that's not the plot | you didn't answer my question | these are just the usual blockbusters |
  that's not about space | I already told you that | you said that before | that is not true |
  you left out the title | this isn't helping | they are not similar at all |
  he doesn't die in it | none of them are | this is no GENRE | but that is not GENRE |
  TITLE is definitely no GENRE movie | you recommended a GENRE and not a GENRE |
  i asked for GENRE and you gave me GENRE | i said no GENRE but these are GENRE |
  there is not one GENRE in this list | PLACE is GENRE, not GENRE | since when is TITLE a GENRE |
  you call that a GENRE? | only one of them is GENRE | you keep suggesting GENRE |
  the movies you listed are not GENRE | i wouldn't say TITLE is GENRE |
  its not a GENRE its a GENRE | you got the genre wrong | TITLE has nothing to do with GENRE |
  again you gave me GENRE | thats not even close to GENRE | i am pretty sure PLACE isnt GENRE |
  half of your list is GENRE although i excluded it | wikipedia says TITLE is a GENRE |
  these dont look like GENRE to me | nothing about that film is GENRE | that is not from YEARS |
  TITLE came out in YEARS, not YEARS | i wanted YEARS and these are YEARS | PLACE is not YEARS |
  the year is wrong | none of those movies are from YEARS | you are still showing YEARS films |
  no, TITLE was released in YEARS | YEARS is not what i asked for |
  your list ignores that i said YEARS | that one isnt YEARS at all |
  it can't be from YEARS, i saw it as a child | PERSON does not play in TITLE |
  PERSON didn't direct that | no, the director is PERSON | that movie is not with PERSON |
  there is no PERSON in PLACE | TITLE is not by PERSON |
  i said without PERSON and he is in all of them | you mixed up PERSON and PERSON |
  PERSON is not a director | the cast you gave is wrong | PERSON never wrote that book |
  i asked for PERSON and got random movies | that's a different PERSON |
  TITLE is nothing like TITLE | that is the wrong TITLE | TITLE is a series, not a movie |
  TITLE does not exist | that is not what TITLE is about | TITLE is a video game |
  you are describing another movie | i didn't say i liked TITLE |
  you recommended TITLE which is the movie i gave you | TITLE is twice in the list |
  i never mentioned TITLE | these have no connection to TITLE | TITLE is not for children |
  PLACE and PLACE are the same movie | i was asking about PLACE, not PLACE | these are not french |
  that's not a pixar movie | there are no dragons in that film | it is not set in japan |
  this is not a true story | three hours is not short | that is not a happy movie at all |
  those are not about football | none of these is on netflix | it never won an oscar |
  that rating is false | you made that up | i googled it and there is no such movie |
  your summary is wrong | thats not how it ends | this is the same list as before |
  you are repeating yourself | i asked for five and you gave me two |
  i didn't ask for recommendations | i asked a question and you just listed movies |
  you ignored what i wrote | that's not what i meant | you forgot what i told you |
  your recommendations don't fit my request | you contradict yourself |
  a minute ago you said the opposite | i never said i like GENRE | you are lying | not correct |
  worng movie | these suggestions are totally random | that's an actor and not a title |
  you didnt understand my request | the list is empty

"yes": >-
  yes | yeah | yep | sure | yes please | of course | go ahead | ok go on | why not | please do |
  definitely | yes i think so | absolutely | yup

"no": >-
  no | nope | nah | not really | no way | no thanks | no thank you | neither | I don't think so |
  not now | noo

noted: >-
  ok | okay | alright | I see | cool | nice | hmm | fine | right | oh | got it | interesting |
  fair enough | that's true | maybe | wow | great | i haven't seen it | no I have not watched it |
  never heard of it | I don't know any of these | haven't seen them | not yet | i haven't |
  I have not seen TITLE | I'm not familiar with TITLE | never heard of TITLE |
  i haven't watched PLACE | i've heard of it | really? | are you sure? | I agree | good answer |
  makes sense | me too | PLACE | PLACE and PLACE | only PLACE | i mean PLACE | all of them |
  I meant TITLE | ok cool | i guess | okey | oki | ah ok | aha | k | understood | good to know |
  oh i didn't know that | i see what you mean | ok that explains it | hm alright then | noted |
  if you say so | sounds logical | yeah that's right | could be | let me think about it |
  not sure yet | i dont know this movie | never seen PLACE | i didn't watch TITLE yet |
  these are all new to me | no i never saw that | TITLE doesn't ring a bell |
  i only know the name | i only saw the trailer | a friend told me about it | i have not read it |
  i dont know PLACE | none of them i have seen | i'm talking about PLACE | PLACE i mean |
  both of them | the one you just mentioned | ah so it is a GENRE | oh so it's from YEARS |
  you are right | i can't remember if i saw it | well ok | ahh now i get it

# Questions about items.
why: >-
  why? | why that one? | why these? | why did you pick those? | why would you suggest it? |
  why do you think I'd like it? | how come? | why PLACE? | why TITLE? | why should I watch TITLE? |
  what makes it a good fit for me? | explain your choices | what's the reason? |
  can you tell me why you chose them? | what did you base that on? | why is it good? |
  what would I enjoy about it? | ok but why | how is that related to what I said? |
  give me your reasons | why are you recommending these films? | why is TITLE worth seeing? |
  could you explain why? | how did you come up with these? | what is so special about PLACE? |
  why those for me | why do you recommend this movie | why did you suggest a GENRE |
  why are these movies on the list | why you recommend me TITLE |
  what is the reason for suggesting PLACE | can you explain your recommendation |
  what made you recommend those | why is TITLE in your list |
  how does this suggestion match my taste | why would a GENRE fan like it |
  on what is this recommendation based | why exactly these three movies |
  justify your suggestions | y this one | wy do you think that fits | why PLACE and not PLACE |
  what has TITLE to do with my request | convince me to watch it |
  give me one reason to see PLACE | why is this the right movie for me |
  how did you choose this list | did you suggest it because i like GENRE |
  is it because of PERSON that you picked it | why did you give me movies from YEARS |
  why do you recommend TITLE if i liked TITLE |
  i would like to understand why you selected these films |
  what makes you think i want to see that | for each movie tell me why you suggest it |
  why is PLACE on top | which criteria did you use for these |
  why should i trust this recommendation | and why that | explain why PLACE suits me |
  what is the logic behind those picks | how come you suggested a film with PERSON |
  why would i like this GENRE | sell me on TITLE | what in my answers led you to it |
  reason for PLACE? | why this book

plot: >-
  what is it about? | what's that about | what are these about? | what is TITLE about? |
  what's PLACE about? | tell me more | tell me more about PLACE | tell me about TITLE |
  can you tell me more about it? | what happens in it? | what's the story? |
  what is the plot of TITLE? | give me a summary | a short synopsis please | summarise TITLE |
  describe each of them | more info on PLACE | more details please | can you describe PLACE? |
  what is TITLE? | what film is that? | could you elaborate? | explain it a bit more |
  i'd like to know more about those | what's the premise? | plot? | plot of PLACE |
  say a few words about each film | what is PLACE? | could you give me an overview of both? |
  what do you know about TITLE? | I need more information than the titles |
  what's the storyline of that one | does it have a happy ending? | where does it take place? |
  is it set in space? | do any of them have dragons? | is it based on a true story? |
  what are the movies you recommended about | can you describe the films you suggested |
  tell me more about the GENRE you recommended | give me a summary of each movie in the list |
  what is the story of your first suggestion | can you list the plots of these movies |
  what happens in the movie you suggest | i want to know what this recommendation is about |
  give me a short description for every recommendation | what is this GENRE about |
  could you tell me something about these movies | more about that movie please |
  before i decide i would like to hear what the suggested films are about |
  can you give me details on the one with PERSON | what's the one from YEARS about |
  about what is it | what it is about | whats it abt | wat is TITLE about |
  what is the content of PLACE | tell me the story without spoilers | TITLE plot | summary pls |
  explain TITLE in two sentences | describe it like i am five | can you sumarize PLACE |
  what's going on in TITLE | what is the topic of this film | give me the gist of PLACE |
  i never heard of it, what is it about | info about TITLE | go into more detail on PLACE |
  i want to know more | can you explain me the story | what is the book about | how does it end |
  how does TITLE start | spoil the ending for me | is there a twist in it |
  what is the twist in TITLE | who is the killer in the end | do they get together |
  who is the main character | who is the villain in TITLE | what does the hero want |
  what is the main conflict | what happens to the girl | why does he leave his family in the film |
  what are the themes of TITLE | what is the message of that movie |
  what does the ending of TITLE mean | does the dog survive | is the ending sad |
  what is the job of the protagonist | where is TITLE set |
  in which country does the story happen | in what time does it play | is PLACE set in new york |
  does the story take place in YEARS | what is the setting | which of these takes place in europe |
  is it set in the future | in which war is it set | what kind of world is it set in |
  does it happen in a school | is it about a real person | is TITLE based on real events |
  is PLACE about football | is that movie about friendship | are these movies about aliens |
  which of them is about a robbery | are there zombies in it | does TITLE have robots |
  is there a love story in PLACE | does it have car chases |
  is there magic in the one you suggested | are there animals in this movie |
  do the movies you listed have a female lead | does any of your suggestions involve time travel |
  which movie in the list has the pirates | has it something to do with music |
  what does it have to do with the ocean | is the main character a child |
  does the film you recommend deal with racism | what sort of monster is in it |
  is there a murder in the story | what are they fighting for in TITLE |
  is it told from the view of the wife | what happens after they land |
  remind me what TITLE was about | what is the story behind PLACE | does anyone die in it? |
  is it violent?

cast: >-
  who is in it? | who's in PLACE? | who stars in TITLE? | who are the actors? | what's the cast? |
  who plays the lead? | who acts in them? | is PERSON in it? | does it star PERSON? |
  any famous actors in that one? | who is the main actress? | cast of TITLE |
  who was in those films | is PERSON in TITLE? | tell me the cast | who is PERSON? | who is she? |
  which actors are in these? | who plays in the movie you recommended | list the actors of PLACE |
  which actors are in your suggestions | who is starring in this GENRE |
  does PERSON play in any of these movies | who plays the villain in TITLE | main actor? |
  wich actors play there | can you give me the cast list | is that the one with PERSON |
  what role has PERSON in it | who does the voices | in which of them is PERSON |
  do i know anybody from the cast | what is the name of the lead actress

director: >-
  who directed it? | who is the director? | who made PLACE? | who directed TITLE? |
  who's the director of TITLE? | who wrote it? | who is the author? | director? |
  is it by PERSON? | did PERSON direct it? | who are the directors of these |
  i want to know who directed it | whose film is that? | tell me the director |
  who directed the movies you suggested | list the directors of these films |
  who is the regisseur of TITLE | who made this GENRE | from which director is PLACE |
  is your recommendation directed by PERSON | whos the directer |
  who wrote the book you recommended | are they all from the same director |
  which of these did PERSON direct

genre: >-
  what genre is it? | what kind of film is that? | which genres are these? | is it a GENRE? |
  is that GENRE? | are those GENRE movies? | is TITLE a GENRE? | is PLACE GENRE? |
  is it very GENRE? | what genre is TITLE? | what type of movies are they? |
  which of them is GENRE? | which one is the most GENRE? | would you call TITLE a GENRE film? |
  what category does it fall under? | are any of these GENRE? | genre? |
  what genre are the movies you recommended | is your suggestion a GENRE |
  are the films on this list GENRE | can you list the genre of each movie |
  is the movie you suggest GENRE or GENRE | which of your recommendations is a GENRE |
  is this really a GENRE | are you sure TITLE is a GENRE | does TITLE count as GENRE |
  is PLACE more GENRE or more GENRE | is there a GENRE among these |
  how many of these movies are GENRE | are all of them GENRE | is it also GENRE |
  does it have GENRE elements | how GENRE is it | would you say that PLACE is GENRE |
  to which genre belongs TITLE | what genere is that | wich kind of movie is PLACE |
  tell me the genres | genre of TITLE | is that a GENRE movie or what | so it's a GENRE? |
  PLACE is a GENRE, right? | is TITLE considered a GENRE film | i want to know if it is a GENRE |
  is there any GENRE in it | which one from the list is not GENRE |
  are these the same genre as TITLE | what sort of movies did you just recommend |
  in what category would you put PLACE | is it GENRE at all |
  can you confirm these are GENRE movies | is the one with PERSON a GENRE |
  what type of book is it | isn't that a GENRE? | which is the least GENRE of the three |
  is it GENRE tho | what is the main genre of this recommendation

year: >-
  when did it come out? | what year is it from? | how old is it? | when was TITLE released? |
  what year is PLACE? | is it YEARS? | which one is the YEARS? | which of these is YEARS? |
  when were they made? | is TITLE from YEARS? | release date? | are they YEARS? |
  from which year are the movies you recommended | can you list the release years |
  is your suggestion from YEARS | when was this GENRE made |
  which movie on the list is the oldest | how old are these films | year of TITLE |
  wen did PLACE come out | did it come out in YEARS | are any of those from YEARS |
  in what year was the book published | which came first, TITLE or TITLE |
  add the year to each movie | are you sure it is from YEARS | when was it in cinemas

other question: >-
  is it any good? | is TITLE good? | is TITLE worth watching? | what's its rating? |
  how are the reviews? | what is the imdb score of TITLE? | can you look up their ratings? |
  how long is it? | where can I stream it? | is it on netflix? | did it win an oscar? |
  was TITLE a hit? | how much money did TITLE make? | is it suitable for children? |
  is there a sequel? | how many TITLE films are there? | is it in English? | which one is best? |
  which of those should I start with? | which would you pick, TITLE or TITLE? |
  which has the best rating? | is PLACE better than PLACE? | are PLACE and PLACE the same film? |
  is it similar to TITLE? | how does it compare with TITLE? | what do you think of TITLE? |
  is that a real film? | are these movies? | which one? | which movie do you mean? |
  what's it called? | I'd like to know how it was received | is that the remake? |
  do you mean TITLE? | which of these movies do you recommend most |
  which one from the list would you suggest | would you recommend TITLE |
  do you really recommend it | is TITLE a good GENRE | which of these GENRE movies is the best |
  what is the rating of the movie you suggested | can you list the ratings for these |
  sort the list by rating | rank these movies for me |
  if i can only watch one of them which should it be |
  which of your suggestions is the most popular | should i watch PLACE or PLACE |
  which do you suggest first | whats the best of the three | which one is the worst |
  is PLACE worth my time | are these good movies | is it actually good or just famous |
  how good is TITLE | how many stars does it have | imdb? |
  what does rotten tomatoes say about it | did critics like PLACE | do people like this movie |
  is TITLE overrated | is it boring | is the acting good | is PERSON good in it |
  are the effects still ok today | how is the soundtrack | rate TITLE from 1 to 10 |
  has it good reviews | what do viewers complain about in it | is it well known | was it a flop |
  is TITLE better than TITLE | what is the difference between PLACE and PLACE |
  compare these two movies | is it as good as TITLE | is PLACE like TITLE |
  which is closer to TITLE | what do these movies have in common |
  is the book better than the film | is the original better | which of them is shorter |
  is it the best film of PERSON | how is it different from TITLE | is this a real movie |
  does TITLE really exist | did you invent this title | are the movies you recommended real |
  is that a movie or a series | is PLACE a book | is that even a film |
  are you sure this movie exists | is that a title or a person | what is the name of the movie |
  what is the title of the GENRE you suggested | how is it called | name of PLACE? |
  which movie are you talking about | can you repeat the title |
  what was the film you recommended before | what is its original title |
  what is the german title of TITLE | you describe a plot but what's the name |
  how do you spell that title | which TITLE do you mean | is that the full name of the film |
  what was PLACE on the list again | where can i watch the movies you suggested |
  is TITLE on amazon prime | can i see it for free | is it still in the cinema |
  do you have a link | can you show me the trailer | is PLACE on youtube | how long is TITLE |
  how many minutes has it | what is the runtime of these movies | how many pages does it have |
  how many episodes are there | what is the age rating | can i watch it with my parents |
  is PLACE ok for a 10 year old | is it good for a date | is it hard to understand |
  will i like it | what language is it in | does it have subtitles | is there a dubbed version |
  which country produced it | is it a disney production | is it in black and white |
  did PLACE get any awards | how many oscars has TITLE | what was the budget |
  which of these made the most money | who composed the music for it |
  is there a part two of TITLE | do i need to see the first part before |
  in which order should i watch them | is PLACE a sequel | are these films connected |
  is it part of a franchise | is the list ordered by quality |
  what does the number next to the title mean | is it worth to buy | wich is better

greeting: >-
  hi | hello | hey | hey there | hi there! | good evening | good morning | hiya | yo | howdy |
  hello? | hallo | helo | heyy | greetings | what's up | sup | hola | hi again |
  hello, anyone there? | hej

leaving: >-
  bye | goodbye | thanks | thank you | thanks, bye | ok thanks | thx | thank you so much | cheers |
  see you | good night | that's all | have a nice day | thanks for the help |
  thank you for the suggestions | that's enough, thanks | gotta go | i'm done | great, thank you |
  ty | perfect, thanks a lot | that will do | no that's all I need | appreciate it | talk later |
  awesome thanks | quit | take care | ok bye bye | thank u | thanks for the movies |
  thanks for the list, goodbye | i have to go now | that was all i wanted | no more questions |
  cya | tnx | exit | i give up, bye | i will just ask google instead | i'm leaving | end chat |
  we are finished here | many thanks for your recommendations | i have enough movies now thanks |
  see you next time | have a good evening | thanks anyway

other: >-
  what? | huh | i don't understand | what do you mean by that? | what are you talking about |
  that makes no sense | ??? | lol | haha | omg | asdf | qwerty uiop | jkl | test | xx | 123 |
  sdfg hjkl | how are you doing? | who are you? | are you a bot? | what can you do? |
  how do you work? | where does your data come from? | what's your favourite movie? |
  do you like films? | have you seen it? | have you ever watched TITLE? |
  what kind of movies do you enjoy? | what about you? | do you speak German? |
  what's the weather like? | what time is it? | tell me a joke | write me a poem |
  how do I cook rice? | what is the capital of France? | what is two plus two | you're useless |
  you are stupid | shut up | screw you | you're GENRE | you are bad at this | i'm tired today |
  I am feeling great | my name is Sam | sorry | wait | bro | oh my god | seriously |
  this is annoying | what is happening | are you still there? | finish your sentence | help |
  wie geht es dir? | parlez-vous français? | ¿qué tal? | say something | I can wait |
  good for you | what model are you? | who is the president of the usa |
  how tall is mount everest | what is the population of india | when did the second world war end |
  who invented the telephone | why is the sky blue | what is 17 times 23 | who won the world cup |
  what is the meaning of life | explain quantum physics | how far is the moon |
  what is the best programming language | can you solve my math homework |
  write a python function for me | translate this to spanish | what day is today |
  will it rain tomorrow | what is the price of bitcoin | can you recommend a restaurant |
  suggest a name for my cat | which laptop should i buy | list the planets |
  give me a recipe for pancakes | recommend me a good pizza topping |
  tell me about the roman empire | who was the first man in space |
  how do i get to the train station | what is a neural network | where should i go on holiday |
  who invented cinema | do you like GENRE | what is your favourite genre | do you like PERSON |
  who is your favorite actor | did you enjoy TITLE | do you watch movies yourself |
  what was the last film you saw | have you ever been to a cinema | do you get scared by movies |
  did you cry at TITLE | which movie do you hate personally | have you read any books |
  do you have a netflix account | did you watch all the movies you recommend |
  can you even see films | what music do you listen to | what is your favourite colour |
  do you have hobbies | do you have feelings | how do you make recommendations in general |
  which algorithm do you use | how many movies do you know | how big is your database |
  are you connected to the internet | who programmed you | are you chatgpt |
  were you trained on imdb | how up to date is your data | do you remember our conversation |
  do you save what i write | do you learn from me | do you get paid to suggest movies |
  can you only talk about films | what should i type to get good results |
  do you know what a genre is | how long have you been doing this job | am i talking to a human |
  what is your name | how old are you | where do you live | are you a boy or a girl |
  do you understand english | why are you so slow | why do you talk like that | how was your day |
  how r u | i'm fine and you | nice to meet you | i am a student | i am doing this for a course |
  it's raining here | i'm hungry | my english is not so good | i have an exam tomorrow |
  my cat is on the keyboard | i like you | will you marry me | are we friends | i just woke up |
  brb getting coffee | i have to test you for ten minutes | i am confused | what does that mean |
  sorry what | i dont get it | what am i supposed to do now | is this thing working |
  what is this | i can't follow you | was that a question | why is there no answer |
  are you broken | did you crash | what do you want from me | eh? | i lost track |
  speak normally please | is that english | you are dumb | stupid bot | you suck |
  worst chatbot ever | my toaster is smarter than you | are you drunk |
  what a waste of time you are | you need more training | idiot | you're not very clever are you |
  i hate you | this is hopeless | calm down | go home robot | wtf | oh come on | argh |
  jesus christ | lmao | hahahaha | oops | bruh | oh dear | damn | xD | :( | !!!! | ... | ajsdhfk |
  dfgdfg | aaaaaaa | lkjlkj kj | zxcvb | 0000 | testing 1 2 3 | blah blah | .,., | i was |
  and the | can you | but if | so um | what the | is it a | th | because | i mean like |
  sorry typo | pressed enter too early
